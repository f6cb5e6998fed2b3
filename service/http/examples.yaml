# Examples for the OpenAPI description. A test sends them to one server, in this order.
POST /tasks/check:
  request: &intents
    name: cards
    examples:
      - {text: "My card hasn't arrived", label: card_arrival}
      - {text: I lost my card, label: card_lost}
  reply:
    name: cards
    model: classifier
    kind: classification
    format: JSON; text from 'text', label from 'label'
    rows:
      accepted: 2
      duplicates: 0
      skipped: 0
      problems: []
    examples:
    - {text: My card hasn't arrived, label: card_arrival}
    - {text: I lost my card, label: card_lost}
    domains: {cards: 2}
    labels: {card_arrival: 1, card_lost: 1}
    documents: {}
    table:
      names: [text, label]
      fields: [text, label]
      rows: [[My card hasn't arrived, card_arrival], [I lost my card, card_lost]]
      is_table: false
    replaces: null
POST /tasks:
  request: *intents
  reply:
    id: 1
    name: cards
    model: classifier
    kind: classification
    mode: add
    options: {}
    status: queued
    standing: null
    progress: {stage: queued, fraction: 0.0, epoch: null, loss: null, validation_loss: null}
    rows:
      accepted: 2
      duplicates: 0
      skipped: 0
      problems: []
    version: null
    report: null
    error: null
    created_at: '2026-01-05T09:30:00Z'
    finished_at: null
GET /tasks/{task_id}:
  path: {task_id: "1"}
  reply:
    id: 1
    name: cards
    model: classifier
    kind: classification
    mode: add
    options: {}
    status: published
    standing: in use
    progress: {stage: published, fraction: 1.0, epoch: null, loss: null, validation_loss: null}
    rows:
      accepted: 2
      duplicates: 0
      skipped: 0
      problems: []
    version: 1
    report:
      tasks:
      - {name: cards, held_out: 0, before: null, after: null, trained: true, chance: null}
      training:
        method: auto
        rows: 2
        labels: 2
        memory: 2
        adaptation_step: 10.0
        tuned_labels: []
      notes: []
      seconds: 14.8
      gate:
        passed: false
        reasons: []
        outcome: not judged
      suspects: []
      twin_labels: []
    error: null
    created_at: '2026-01-05T09:30:00Z'
    finished_at: '2026-01-05T09:30:00Z'
POST /keys:
  request: {name: support-bot, role: inference, models: [classifier]}
  reply:
    id: 3fa1c29e
    name: support-bot
    role: inference
    models: [classifier]
    created_at: '2026-01-05T09:30:00Z'
    key: evl_...
POST /tasks/split:
  request:
    name: travel
    options: {backbone: sclstm}
    examples:
      - {domain: hotels, act: inform(area=north), text: It is in the north.}
      - {domain: trains, act: inform(platform=4), text: It leaves from platform 4.}
POST /generate:
  request: {act: inform(name=Alder Inn; price=£92.50), domain: hotels}
  reply:
    text: The name is Alder Inn and the price is £92.50.
    source: plain
    model: generator
    version: 1
    memory_revision: 0
    alternatives: []
GET /models/{name}/wordings:
  path: {name: generator}
  reply:
    items:
    - act: inform(name=...) inform(price=...)
      domains: [hotels]
      template: The name is [inform:name] and the price is [inform:price].
      source: plain
      count: 1
      pinned: false
      replaced_by: null
      in_use: null
      lapsed: false
      example:
        act:
        - {domain: hotels, intent: inform, slot: name, value: "[name]", literal: true}
        - {domain: hotels, intent: inform, slot: price, value: "[price]", literal: true}
        text: The name is [name] and the price is [price].
    next: null
PATCH /models/{name}:
  path: {name: generator}
  request: {sources: [memory, plain]}
POST /classify:
  request: {text: "Where is my new card?", top_k: 2}
  reply:
    label: card_arrival
    score: 0.54
    model: classifier
    version: 1
    memory_revision: 0
    scores:
    - {label: card_arrival, score: 0.54}
    - {label: card_lost, score: 0.46}
    out_of_scope: true
    familiarity: -6.17
    entities: []
    truncated: false
POST /answer:
  request: {question: "What does the sauna cost?", context: The sauna costs £12.50 an hour.}
  reply:
    answer: £12.50 an hour
    score: 0.98
    start: 16
    end: 30
    model: reader
    version: 0
    memory_revision: 0
    answers:
    - {answer: £12.50 an hour, score: 0.98, start: 16, end: 30, sentence: The sauna costs £12.50 an hour., source: null}
    sentence: The sauna costs £12.50 an hour.
    source: null
    no_answer: false
    truncated: false
    taught_by: null
    lapsed: []
    notes: []
POST /memory:
  request: {examples: [{text: Get me a human, label: human_agent}]}
  reply:
    ids: [5]
    model: classifier
    memory_revision: 1
    notes: []
GET /memory/{example_id}:
  path: {example_id: "5"}
  reply:
    id: 5
    model: classifier
    example: {text: Get me a human, label: human_agent}
    taught: true
    held_out: false
    tasks: []
    replaced_by: null
    in_use: null
    lapsed: false
POST /memory/forget:
  request: {contains: get me a HUMAN}
  reply:
    ids: [5]
    dry_run: false
    counts: {rows: 1, passages: 0, documents: 0, review_requests: 0, task_notes: 0, wordings: 0, evaluation_rows: 0}
    trained_models: []
    tasks: []
    remaining: null
POST /review/label:
  request: {ids: [1], label: card_arrival}
  reply:
    ids: [6]
    model: classifier
    memory_revision: 3
    notes: []
POST /hf/{model}:
  path: {model: classifier}
  request: {inputs: I can't find my card, parameters: {top_k: 1}}
  reply:
    - - {label: card_arrival, score: 0.84}
POST /review/dismiss:
  request: {ids: [2], undoable: true}
  reply: {ids: [2], undo_id: 1}
POST /review/undo:
  request: {undo_id: 1}
  reply: {ids: [2]}
POST /review/answer:
  request: {ids: [3], answer: Dogs are welcome in the ground-floor rooms.}
POST /v2/models/{name}/infer:
  path: {name: classifier}
  request: &tensors
    id: turn-1
    inputs: [{name: text, shape: [1], datatype: BYTES, data: ["Where is my new card?"]}]
    outputs: [{name: label}]
  reply:
    model_name: classifier
    model_version: '1'
    id: turn-1
    parameters: {memory_revision: 3}
    outputs:
    - name: label
      datatype: BYTES
      shape: [1]
      data: [card_arrival]
POST /v2/models/{name}/versions/{number}/infer:
  path: {name: classifier, number: "1"}
  request: *tensors
POST /mcp:
  request:
    jsonrpc: "2.0"
    id: 1
    method: tools/call
    params: {name: generate, arguments: {act: bye}}
POST /rasa/nlg:
  request: {response: utter_offer, arguments: {}, tracker: {slots: {hotel: Alder Inn}}, channel: {name: rest}}
POST /rasa/model/parse:
  request: &message {text: My card was stolen, token: null, message_id: guest}
POST /rasa/{model}/model/parse:
  path: {model: classifier}
  request: *message
POST /models/{name}/evaluations:
  path: {name: classifier}
  request:
    name: sign-off
    examples:
      - {text: Where is my new card, label: card_arrival}
      - {text: Who won the cup, label: out_of_scope}
POST /models/{name}/cases:
  path: {name: classifier}
  request: {examples: [{text: My card was stolen, label: card_lost}]}
  reply:
    ids: [7]
PATCH /models/{name}/labels:
  path: {name: classifier}
  request: {from: card_lost, to: card_missing}
GET /models/{name}:
  path: {name: classifier}
  reply:
    name: classifier
    kind: classification
    live_version: 1
    serving_version: 1
    error: null
    memory_revision: 4
    backbone: intfloat/e5-small-v2
    domains: [cards]
    labels: [card_arrival, card_missing]
    sources: null
    holds_forgotten: false
POST /models/{name}/retrain:
  path: {name: classifier}
  request: {stage: true}
POST /models/{name}/versions/{number}/promote:
  path: {name: classifier, number: "2"}
  request: {expected_live: 1}
POST /models/{name}/rollback:
  path: {name: classifier}
  request: {expected_live: 2}
