"""Other people's protocols, as thin layers over the dispatcher."""

from fastapi import FastAPI

from service.http.adapters import hugging_face
from service.http.adapters.open_inference import routes as open_inference
from service.http.adapters.rasa import routes as rasa


def install(app: FastAPI) -> None:
    rasa.install(app)
    app.include_router(open_inference.router)
    app.include_router(hugging_face.router)
