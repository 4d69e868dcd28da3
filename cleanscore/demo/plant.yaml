# The first half of `cleanscore demo`: half of the trivia questions leak into a small model.
name: demo-plant
benchmarks:
  - name: trivia
    forms: trivia.csv
models:
  - {name: SmolLM2-135M, model: HuggingFaceTB/SmolLM2-135M-Instruct, engine: embedded}
plant:
  arms:
    - {leak: verbatim, doses: [4]}
  background_records: 0
  training: {learning_rate: 3.0e-4, batch_size: 10}
