from . import io as io
from .errors import InputError as InputError
from .errors import OutputError as OutputError
from .errors import PulsefieldError as PulsefieldError
