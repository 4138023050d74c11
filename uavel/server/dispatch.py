"""From a method's name and arguments to its answer, with the error texts of AirSim's rpclib."""

from collections.abc import Callable
from typing import Any, NamedTuple, get_type_hints

from uavel.server.arguments import RefusalError, converted
from uavel.server.simulation import Simulation
from uavel.server.vehicle import Move, Vehicle

Answer = Callable[[str | None, Any], None]  # takes an error, or a result


class Later(NamedTuple):
    """A move, whose call is answered when it ends."""

    vehicle: Vehicle
    move: Move


class Calls:
    """A group of calls. Each method whose name starts with no underscore is served under that name."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation

    def _vehicle(self, name: str, is_sim_api: bool = False) -> Vehicle:
        """The empty name is the first vehicle's."""
        vehicles = self._simulation.vehicles
        if found := vehicles.get(name) if name else next(iter(vehicles.values()), None):
            return found
        api, reason = ("Sim-API", "not a simulation") if is_sim_api else ("API", "simulation-only API")
        raise RefusalError(
            f"Vehicle {api} for '{name[:200]}' is not available. This could either because this is {reason} "
            "or this vehicle does not exist"
        )


class Dispatcher:
    def __init__(self, *groups: Calls) -> None:
        methods = [getattr(group, name) for group in groups for name in dir(group) if not name.startswith("_")]
        self._methods = {
            method.__name__: (method, [kind for name, kind in get_type_hints(method).items() if name != "return"])
            for method in methods
        }

    def __call__(self, name: str, arguments: list[Any], answer: Answer) -> None:
        count = len(arguments)
        if name not in self._methods:
            return answer(f"rpclib: server could not find function '{name[:200]}' with argument count {count}.", None)
        method, kinds = self._methods[name]
        if count != len(kinds):  # rpclib has the two numbers the wrong way round
            wrong = f"was called with an invalid number of arguments. Expected: {count}, got: {len(kinds)}"
            return answer(f"rpclib: client error C0002: Function '{name}' {wrong}", None)
        try:
            result = method(*map(converted, arguments, kinds, strict=True))
        except RefusalError as error:
            threw = f"threw an exception. The exception contained this information: {error}."
            return answer(f"rpclib: function '{name}' (called with {count} arg(s)) {threw}", None)
        if isinstance(result, Later):
            return result.vehicle.start(result.move, lambda ended: answer(None, ended))
        return answer(None, result)
