# Rasa Pro asks for these in its built-in flows, and they are in none of a bot's own files.
# The names and variables are those of Rasa Pro 3.12 and 3.21. The words are ours.
responses:
  utter_agent_busy: [{text: "One moment, I'm still working on that."}]
  utter_ask_continue_conversation: [{text: "Do you need anything else?"}]
  utter_ask_continue_interrupted_flow_confirmation:
    - text: "Shall we go back to {{ context.interrupted_flow_options }}?"
  utter_ask_csat_score:
    - text: "Were you satisfied with this conversation?"
      buttons:
        - {title: Satisfied, payload: /SetSlots(csat_score=satisfied)}
        - {title: Not satisfied, payload: /SetSlots(csat_score=unsatisfied)}
  utter_ask_interrupted_flow_to_continue:
    - text: "Which shall we go back to: {{ context.interrupted_flow_options }}?"
  utter_ask_rephrase: [{text: "Sorry, I didn't understand. Could you put it another way?"}]
  utter_ask_still_there: [{text: "Can you still hear me?"}]
  utter_boolean_slot_rejection: [{text: "Sorry, I need a yes or a no here."}]
  utter_can_do_something_else: [{text: "What can I do for you?"}]
  utter_cannot_handle: [{text: "Sorry, that is not something I can do."}]
  utter_categorical_slot_rejection: [{text: "Sorry, that is not one of the options. Please pick one of them."}]
  utter_clarification_no_options_rasa: [{text: "Could you tell me more about what you need?"}]
  utter_clarification_options_rasa: [{text: "Which do you mean: {{ context.clarification_options }}?"}]
  utter_closing_words: [{text: "All right. Just ask if you need me."}]
  utter_corrected_previous_input:
    - text: >-
        All right, I'm changing {% for name, slot in context.corrected_slots.items() %}
        {{- name }} to {{ slot.value }}{{ ', and ' if not loop.last }}{% endfor %}.
      metadata: {template: jinja}
  utter_csat_thank_you_satisfied: [{text: "I'm glad to hear it. Thank you."}]
  utter_csat_thank_you_unsatisfied: [{text: "I'm sorry to hear it. Thank you for telling me."}]
  utter_float_slot_rejection: [{text: "Sorry, I need a number here."}]
  utter_flow_cancelled_rasa: [{text: "All right, I won't go on with {{ context.canceled_name }}."}]
  utter_flow_continue_interrupted: [{text: "Now back to {{ context.previous_flow_name }}."}]
  utter_free_chitchat_response: [{text: "Sorry, I can't chat about that."}]
  utter_human_handoff_not_available:
    - text: "Sorry, I can't put you through to a person. Can I do anything else for you?"
  utter_inform_code_change: [{text: "I have just been updated, so we have to start again."}]
  utter_inform_hangup: [{text: "As I can't hear you, I'm going to end the conversation."}]
  utter_internal_error_rasa: [{text: "Sorry, something went wrong. Please try again later."}]
  utter_no_knowledge_base: [{text: "Sorry, I have nowhere to look that up."}]
  utter_no_relevant_answer_found: [{text: "Sorry, I found no answer to that."}]
  utter_skip_question_answer: [{text: "Sorry, I need an answer to this before we can go on."}]
  utter_user_input_empty_error_rasa: [{text: "Your message was empty. What can I do for you?"}]
  utter_user_input_too_long_error_rasa: [{text: "Sorry, that message is too long for me. Could you shorten it?"}]
