from django.dispatch import Signal

# This is sent with `turn_ids` inside the write transaction, when stored turns have been merged with or scrubbed.
turns_rewritten = Signal()

# This is sent with `agent` once for each batch, after its commit.
batch_recorded = Signal()
