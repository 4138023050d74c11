"""Flies an exported policy to a goal in AirSim, or in `uavel serve`. It needs neither TensorFlow nor UAVEL.

pip install numpy msgpack onnxruntime        # or ai-edge-litert, for a .tflite file
python fly_exported.py policy.onnx X Y Z [PORT]

The goal is in metres from the vehicle's origin: x is AirSim's X, y is its −Y, and z is up. The vehicle needs a lidar
with "DataFrame": "SensorLocalFrame" that covers the model's; `uavel check airsim` prints such settings.
"""

import json
import socket
import sys
from pathlib import Path

import msgpack
import numpy as np

FLIP = np.array([1, -1, -1])  # between AirSim's NED and the model's frame
MEMORIES = ("trail", "footprints")  # inputs that are the last step's outputs


class AirSim:
    def __init__(self, port):
        self._socket, self._replies = socket.create_connection(("127.0.0.1", port), 60), msgpack.Unpacker()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._calls = 0

    def send(self, method, *arguments):
        self._calls += 1
        self._socket.sendall(msgpack.packb([0, self._calls, method, arguments]))

    def call(self, method, *arguments):
        self.send(method, *arguments)
        while True:
            for _, call, error, result in self._replies:
                if call == self._calls:
                    return sys.exit(f"{method}: {error}") if error else result
            self._replies.feed(self._socket.recv(1 << 16) or sys.exit("The simulator has gone."))

    def fly(self, command, seconds):
        """Holds [vx, vy, vz, yaw rate] while the paused simulator runs on. A new move ends the one before."""
        turn = {"is_rate": True, "yaw_or_rate": -float(np.degrees(command[3]))}
        self.send("moveByVelocity", *(command[:3] * FLIP).tolist(), 10.0, 0, turn, "")
        self.call("ping")
        self.call("simContinueForTime", seconds)


def load(path):
    """The model, as a function from named arrays to named arrays."""
    if path.suffix == ".tflite":
        from ai_edge_litert.interpreter import Interpreter

        runner = Interpreter(str(path)).get_signature_runner()
        return lambda given: runner(**given)
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    return lambda given: dict(zip([each.name for each in session.get_outputs()], session.run(None, given), strict=True))


def vector(struct):
    return np.array([struct["x_val"], struct["y_val"], struct["z_val"]]) * FLIP


def rotation_of(quaternion):
    w, (x, y, z) = quaternion["w_val"], vector(quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross


def ranges_of(scan, position, rotation, lidar):
    """For each of the model's rays, the hit that lies most nearly along it, measured from where the drone is now."""
    cloud = np.array(scan["point_cloud"][: len(scan["point_cloud"]) // 3 * 3]).reshape(-1, 3) * FLIP
    hits = (cloud @ rotation_of(scan["pose"]["orientation"]).T + vector(scan["pose"]["position"]) - position) @ rotation
    azimuths, elevations = np.meshgrid(lidar["azimuths"], lidar["elevations"])
    if not len(hits):
        return np.full(azimuths.size, lidar["range"])
    aside = np.abs((np.arctan2(hits[:, 1], hits[:, 0]) - azimuths.reshape(-1, 1) + np.pi) % (2 * np.pi) - np.pi)
    above = np.abs(np.arctan2(hits[:, 2], np.hypot(hits[:, 0], hits[:, 1])) - elevations.reshape(-1, 1))
    is_close = (aside < np.radians(1.5)) & (above < np.radians(6))
    nearest = np.where(is_close, aside + above, np.inf).argmin(axis=1)
    return np.where(is_close.any(axis=1), np.linalg.norm(hits[nearest], axis=1), np.inf).clip(0, lidar["range"])


def main():
    path, goal = Path(sys.argv[1]), np.array(sys.argv[2:5], float)
    model, about = load(path), json.loads(Path(f"{path}.json").read_text(encoding="utf-8"))
    memory = {name: np.zeros(port["shape"]) for name, port in about["inputs"].items() if name in MEMORIES}
    if about["inputs"].keys() - memory != {"position", "velocity", "rotation", "goal", "ranges"}:
        sys.exit(f"This example flies `reach` by lidar. Your model takes {', '.join(about['inputs'])}.")
    airsim, period = AirSim(int(sys.argv[5]) if len(sys.argv) > 5 else 41451), about["drone"]["period"]
    for call in (["reset"], ["simPause", True], ["enableApiControl", True, ""], ["armDisarm", True, ""]):
        airsim.call(*call)
    for _ in range(round(2 / period)):  # take off
        airsim.fly(np.array([0, 0, 0.8, 0]), period)
    airsim.call("simGetCollisionInfo", "")  # leaving the ground counts as one
    ending = "Ran out of time"
    for _ in range(round(120 / period)):
        state = airsim.call("getMultirotorState", "")["kinematics_estimated"]
        position, rotation = vector(state["position"]), rotation_of(state["orientation"])
        if (crashed := airsim.call("simGetCollisionInfo", "")["has_collided"]) or np.linalg.norm(goal - position) < 1:
            ending = "Crashed" if crashed else "Arrived"
            break
        given = {"position": position, "velocity": vector(state["linear_velocity"]), "rotation": rotation, "goal": goal}
        given["ranges"] = ranges_of(airsim.call("getLidarData", "", ""), position, rotation, about["lidar"])
        outputs = model({name: np.float32(value) for name, value in (given | memory).items()})
        memory = {name: outputs[f"next_{name}"] for name in memory}
        airsim.fly(outputs["command"], period)
    airsim.call("cancelLastTask", "")
    airsim.call("simPause", False)
    print(f"{ending} at {position.round(1)}")


if __name__ == "__main__":
    main()
