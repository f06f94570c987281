"""Settings for unattended operation."""

from tasks.settings.section import Section


class S3Settings(Section):
    pass


class OperationSettings(Section):
    pass
