name: bosun
description: Runs a task or reviews a pull request with bosun, a terminal coding agent.
branding: {icon: anchor, color: blue}

inputs:
  command: {description: run or review., default: run}
  prompt: {description: "The task. For review, what to focus on.", default: ""}
  review-base: {description: "For review: also the commits since this ref.", default: ""}
  provider: {description: "As --provider. Its key goes in the step's env.", default: ""}
  model: {description: As --model., default: ""}
  base-url: {description: As --base-url., default: ""}
  permission-mode: {description: "readonly, ask, accept-edits, sandboxed or auto.", default: readonly}
  sandbox: {description: "auto, require or off.", default: ""}
  max-budget-usd: {description: Stop once this much is spent., default: ""}
  max-steps: {description: The most model requests., default: ""}
  trust-project: {description: "The digest from `bosun trust --print`, to use the project's settings.", default: ""}
  allow-outcomes: {description: "Outcomes that only warn, as in budget_stop,step_limit.", default: ""}
  comment: {description: "true keeps one comment on the pull request up to date. Needs pull-requests: write.", default: "false"}
  github-token: {description: "For the comment, and given to nothing else.", default: "${{ github.token }}"}
  install: {description: "A tag or commit of the action's repository, a git URL, a folder or a wheel. By default, the action's own copy.", default: ""}
  working-directory: {description: Where bosun works., default: .}
  name: {description: "Of the artifact and the comment. Each use in one workflow needs its own.", default: bosun}

outputs:
  outcome: {description: "As in the result event, or usage_error.", value: "${{ steps.run.outputs.outcome }}"}
  exit-code: {description: bosun's., value: "${{ steps.run.outputs.exit-code }}"}
  passed: {description: true if it is 0 or the outcome is allowed., value: "${{ steps.run.outputs.passed }}"}
  session-id: {description: The session's id., value: "${{ steps.run.outputs.session-id }}"}
  cost-usd: {description: Empty if no price is known., value: "${{ steps.run.outputs.cost-usd }}"}
  findings: {description: How many a review has made., value: "${{ steps.run.outputs.findings }}"}
  summary: {description: The model's answer., value: "${{ steps.run.outputs.summary }}"}
  events: {description: The path of the event log., value: "${{ steps.run.outputs.events }}"}

# No `run` holds an expression: inputs reach the scripts as variables only.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with: {python-version: "3.12", update-environment: false}

    - id: install
      shell: bash
      run: 'bash "$GITHUB_ACTION_PATH/python.sh" install.py'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_INSTALL: ${{ inputs.install }}
        INPUT_REPOSITORY: ${{ github.action_repository }}

    - id: run
      shell: bash
      run: 'bash "$GITHUB_ACTION_PATH/python.sh" run.py'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_PROGRAM: ${{ steps.install.outputs.program }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_REVIEW_BASE: ${{ inputs.review-base }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_BASE_URL: ${{ inputs.base-url }}
        INPUT_PERMISSION_MODE: ${{ inputs.permission-mode }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_MAX_BUDGET_USD: ${{ inputs.max-budget-usd }}
        INPUT_MAX_STEPS: ${{ inputs.max-steps }}
        INPUT_TRUST_PROJECT: ${{ inputs.trust-project }}
        INPUT_ALLOW_OUTCOMES: ${{ inputs.allow-outcomes }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}

    - if: ${{ !cancelled() && steps.run.outputs.events != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.name }}-events
        path: ${{ steps.run.outputs.events }}
        overwrite: true

    - if: ${{ !cancelled() && steps.run.outputs.report != '' && inputs.comment == 'true' }}
      id: comment
      shell: bash
      run: 'bash "$GITHUB_ACTION_PATH/python.sh" comment.py'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_REPORT: ${{ steps.run.outputs.report }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
