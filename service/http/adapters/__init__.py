"""Other people's protocols, as thin layers over the dispatcher."""

from fastapi import APIRouter, FastAPI

_ROUTERS: tuple[APIRouter, ...] = ()


def install(app: FastAPI) -> None:
    for router in _ROUTERS:
        app.include_router(router)
