"""One module a verb. Each imports numeric code inside its `command`, so that `--help` stays quick."""
