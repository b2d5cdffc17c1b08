"""`[budgets]` and `[models]`."""

from channels.settings import Section


class BudgetSettings(Section):
    pass


class ModelSettings(Section):
    pass
