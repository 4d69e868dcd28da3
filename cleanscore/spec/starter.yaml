# A CleanScore audit: cleanscore run audit.yaml
# Paths are relative to this file. docs/audit-file.md describes every key.

# The first run registers the protocol and the banks under this name.
# Later changes to them are reported as deviations.
name: my-audit

benchmarks:
  - name: my-benchmark
    # A table with the columns parent_id, form, question and gold, and one row per form:
    # public (as published), fresh_1, fresh_2, ... For choices, add option_a, option_b, ...
    forms: forms.csv
    # Questions that were never public, in the same columns. Without them there is no verdict.
    controls: controls.csv
    # population: 1319   # the size of the whole benchmark, if these are a sample of it
    # sample: 200        # ask only this many; `cleanscore plan` says how many you need

  # Or start from bare questions, and let CleanScore build the fresh forms and the controls:
  # - name: gsm8k
  #   source: test.jsonl
  #   sample: 400
  #   writer: {name: writer, base_url: "http://127.0.0.1:8001/v1"}
  #   controls: {generate: arithmetic, size: 300}

models:
  # A hub name or a folder. It runs on vLLM if that and a GPU are present, else in this process.
  - HuggingFaceTB/SmolLM2-135M-Instruct
  # Any OpenAI-compatible endpoint. The key stays in the environment variable that you name.
  # - {name: ours, model: served-name, base_url: "http://127.0.0.1:8000/v1", api_key_env: OUR_KEY}

protocol:
  name: default # or paper, for the published rules exactly
  radius: 0.02 # how far the controls' gap may differ from the benchmark's leak-free gap
