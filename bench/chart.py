"""Seconds as horizontal bars, in SVG."""

from html import escape

LEFT, LONGEST, ROW = 190, 420, 30
OURS, OTHERS = "#1f6feb", "#9aa4af"


def bars(title, values):
    """`values` has each contender's median, least and most. The first one is the product."""
    scale = LONGEST / max(most for _, _, most in values.values())
    height = ROW * (len(values) + 1) + 20
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{height}"'
        ' font-family="sans-serif" font-size="14" fill="#24292f">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="24" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (name, (median, least, most)) in enumerate(values.items()):
        y = 55 + ROW * row
        parts += [
            f'<text x="{LEFT - 10}" y="{y + 5}" text-anchor="end">{escape(name)}</text>',
            f'<path d="M{LEFT} {y}h{median * scale:.0f}" stroke="{OTHERS if row else OURS}"'
            ' stroke-width="20"/>',
            f'<path d="M{LEFT + least * scale:.0f} {y}H{LEFT + most * scale:.0f}" stroke="black"/>',
            f'<text x="{LEFT + most * scale + 8:.0f}" y="{y + 5}">{median:.1f} s</text>',
        ]
    return "\n".join([*parts, "</svg>", ""])
