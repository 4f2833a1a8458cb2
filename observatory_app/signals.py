from django.dispatch import Signal

# Inside the write transaction. `agent`; `turns`, as now stored; `replaced`, the earlier state of merged ones.
turns_stored = Signal()

# Inside the write transaction, just before the rows go. `agent`; `turns`.
turns_pruning = Signal()

# Once a batch, after its commit. `agent`.
batch_recorded = Signal()
