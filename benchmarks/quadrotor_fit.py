"""Fits the quadrotor to AirSim's step responses, and scores it on the random flight, which the fit never sees.

Run from the repository's root: python -m benchmarks.quadrotor_fit
"""

import numpy as np
from scipy.optimize import least_squares

from tests.recorded_flights import flights, rms, velocity_errors
from uavel.hal.analytic.quadrotor import Fit


def main() -> None:
    steps = [flight for flight in flights("responses_steps.csv") if flight[0] != "wind"]
    (held_out,) = flights("responses_random.csv")

    def errors(fit: Fit) -> np.ndarray:
        return np.concatenate([velocity_errors(flight, fit) for flight in steps])

    best = least_squares(lambda values: errors(Fit(*values)).ravel(), Fit(), x_scale=Fit()).x
    for name, fit in (("shipped", Fit()), ("refitted", Fit(*(float(f"{value:.4g}") for value in best)))):
        print(f"{name}: {fit}")
        print(f"  RMS velocity error (x, y, z), m/s: steps {rms(errors(fit)).round(3)}", end="")
        print(f", held-out random flight {rms(velocity_errors(held_out, fit)).round(3)}")


if __name__ == "__main__":
    main()
