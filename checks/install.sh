#!/usr/bin/env bash
# Installs the committed tree outside the checkout, from a wheel and from a git URL, and runs the demo each time.
set -euo pipefail
checkout=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
python3 -m venv env
env/bin/pip wheel --quiet --no-deps --wheel-dir wheels "git+file://$checkout"
for origin in wheels/*.whl "git+file://$checkout"; do
    env/bin/pip install --quiet --constraint "$checkout/constraints.txt" "$origin"
    env/bin/priormt demo | grep BLEU
    env/bin/pip uninstall --quiet --yes priormt
done
