# mypy: ignore-errors
"""The bot's actions, which run in Rasa's environment. They find the facts, and write no sentence."""

import secrets
from typing import Any

from rasa_sdk import Action, Tracker
from rasa_sdk.events import SlotSet
from rasa_sdk.executor import CollectingDispatcher

HOTELS = {
    "north": {"hotel": "Marigold House", "price": 92.5, "parking": True},
    "centre": {"hotel": "Ben & Jerry's (Annex)", "price": 140, "parking": False},
}
NO_HOTEL = {"hotel": None, "price": None, "parking": None}


class FindHotel(Action):
    def name(self) -> str:
        return "action_find_hotel"

    def run(self, dispatcher: CollectingDispatcher, tracker: Tracker, domain: Any) -> list[Any]:
        found = HOTELS.get(tracker.get_slot("area").lower(), NO_HOTEL)
        # Rasa words the response before it applies the events, when the slots still hold the last hotel.
        dispatcher.utter_message(response="utter_offer" if found["hotel"] else "utter_no_hotel", **found)
        return [SlotSet(name, value) for name, value in found.items()]


class Book(Action):
    def name(self) -> str:
        return "action_book"

    def run(self, dispatcher: CollectingDispatcher, tracker: Tracker, domain: Any) -> list[Any]:
        if tracker.get_slot("hotel"):
            dispatcher.utter_message(response="utter_booked", reference=secrets.token_hex(3).upper())
        else:
            dispatcher.utter_message(response="utter_choose_first")
        return []
