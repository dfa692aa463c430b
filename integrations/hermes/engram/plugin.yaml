name: engram
version: 0.2.0-dev.0
description: "Local-first memory, shared with your other agents. Needs a running `engram serve`."
