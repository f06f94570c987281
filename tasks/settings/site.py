"""Settings for the published site and the impact series."""

from tasks.settings.section import Section


class SiteSettings(Section):
    pass


class ImpactSettings(Section):
    pass
