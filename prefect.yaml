# `make deploy` creates the work pool, then runs `prefect deploy --all`. See docs/operations.md.
name: cleanscore

build:
  - cleanscore.flows.service.deploy_paths:
      id: paths

# Workers import the installed package, so there is no code to pull.
pull: []

definitions:
  work_pool: &work_pool
    name: cleanscore

deployments:
  - name: weekly
    description: Audits the models in deployments/weekly.yaml every Monday.
    entrypoint: cleanscore.flows.audit.audit
    work_pool: *work_pool
    concurrency_limit: 1
    tags: [cleanscore]
    parameters:
      audit_file: "{{ paths.deployments }}/weekly.yaml"
    schedules:
      - cron: "0 6 * * 1"
        timezone: UTC

  - name: on-demand
    description: Plants the leak of deployments/plant.yaml, or of the file that you name.
    entrypoint: cleanscore.flows.plant.plant
    work_pool: *work_pool
    concurrency_limit: 1
    tags: [cleanscore]
    parameters:
      audit_file: "{{ paths.deployments }}/plant.yaml"

  - name: on-demand
    description: Calibrates a judge against the labels of the calibration file that you name.
    entrypoint: cleanscore.flows.calibrate.calibrate
    work_pool: *work_pool
    concurrency_limit: 1
    tags: [cleanscore]
