"""The two programs that need the extra `meaning`. They know nothing of Django, and never see the store."""
