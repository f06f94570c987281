"""Settings for the live providers."""

from tasks.settings.section import Section


class ProviderSettings(Section):
    pass
