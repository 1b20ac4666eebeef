from .networks import draw_network as draw_network
from .style import COMPLEMENT as COMPLEMENT
from .style import NEUTRAL as NEUTRAL
from .style import PALETTE as PALETTE
from .style import SUBSTITUTE as SUBSTITUTE
from .style import save as save
from .style import use_style as use_style
