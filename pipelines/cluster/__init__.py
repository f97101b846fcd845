"""Several machines: Celery's workers do the steps, and PostgreSQL keeps the history.

All but ``broker`` need the extra ``cluster``, and are imported only once the settings ask for it.
"""
