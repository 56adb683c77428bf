"""Tell which homology hits to trust. The public names are listed in ``__init__.pyi``."""

import lazy_loader

# Names load on first use, so that ``domsieve --help`` does not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
