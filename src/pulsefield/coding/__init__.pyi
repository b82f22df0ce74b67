from .container import MAX_PIXELS as MAX_PIXELS
from .container import SUFFIX as SUFFIX
from .decoder import decode as decode
from .decoder import decode_regions as decode_regions
from .encoder import encode as encode
from .encoder import useful_range as useful_range
