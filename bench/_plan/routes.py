"""Finds the form and engine through which a backend, with its options, runs a model."""

from dataclasses import replace

from bench._api.errors import InputError
from bench._api.options import Options
from bench._api.specs import BackendSpec, ModelSpec, Route
from bench._registry import Registry


def routed(
    spec: BackendSpec, options: Options, model: ModelSpec | None, registry: Registry
) -> BackendSpec:
    """Return the backend with that route as its own. Without a model, any form will do."""
    asked = [route for route in spec.routes if route.when and _holds(route, options)]
    usual = [route for route in _routes(spec) if not route.when]
    # An option that asks for a route is never passed over in favour of the usual one.
    for route in asked or usual:
        if model is None or route.form in model.forms:
            return replace(spec, form=route.form, engine=route.engine, export=route.export)
    assert model is not None
    fitting = registry.backends_for(model)
    if spec in fitting:
        chosen = ", ".join(f"`{name}={str(options[name]).lower()}`" for name in asked[0].when)
        raise InputError(
            f"`{spec.name}` cannot run the model `{model.name}` with {chosen}.", "Leave that out."
        )
    models = (name for name, m in registry.models.items() if spec in registry.backends_for(m))
    raise InputError(
        f"`{spec.name}` cannot run the model `{model.name}`.",
        f"Choose another --model ({', '.join(models)}), "
        f"or one of: {', '.join(backend.name for backend in fitting)}.",
    )


def exporting_options(backend: str, registry: Registry) -> dict[str, str]:
    """Return the options, as they would be typed, with which the backend exports."""
    spec = registry.backend(backend)
    if (route := _exporting_route(spec)) is None:
        able = ", ".join(name for name, b in registry.backends.items() if _exporting_route(b))
        raise InputError(f"`{backend}` exports nothing.", f"Choose one of: {able}.")
    return {name: str(values[0]).lower() for name, values in route.when.items()}


def require_exportable(model: ModelSpec, registry: Registry) -> None:
    routes = map(_exporting_route, registry.backends.values())
    forms = {route.form for route in routes if route}
    if not forms & model.forms.keys():
        able = ", ".join(name for name, m in registry.models.items() if forms & m.forms.keys())
        raise InputError(
            f"No backend exports the model `{model.name}`.", f"Choose another --model: {able}."
        )


def can_export(spec: BackendSpec) -> bool:
    return _exporting_route(spec) is not None


def _exporting_route(spec: BackendSpec) -> Route | None:
    return next((route for route in _routes(spec) if route.export), None)


def _routes(spec: BackendSpec) -> list[Route]:
    return [Route(spec.form, spec.engine, {}, spec.export), *spec.routes]


def _holds(route: Route, options: Options) -> bool:
    return all(options[name] in values for name, values in route.when.items())
