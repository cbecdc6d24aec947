#!/usr/bin/env bash
# Lints the GitHub workflows, and the shell in them.
# shellcheck source=.ci/setup/common.sh
. .ci/setup/common.sh

use_conda actionlint=1.7.12 shellcheck=0.11.0
actionlint .github/workflows/*.yml
