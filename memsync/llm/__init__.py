"""An optional language model. `configured(settings.load(checkout))` gives the user's, or None."""

from memsync.llm.client import LanguageModel, configured

__all__ = ["LanguageModel", "configured"]
