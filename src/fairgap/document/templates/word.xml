{# The styles of a Word file, with sizes in points. Lines are exactly as high as stated, so that a
   page holds the same when another font stands in for Arial. Such a line would crop a picture. #}
{% macro font(size=0, color="", bold=false, face="") %}
<w:rPr>
{% if face %}<w:rFonts w:ascii="{{ face }}" w:hAnsi="{{ face }}" w:cs="{{ face }}"/>{% endif %}
{% if bold %}<w:b/><w:bCs/>{% endif %}
{% if color %}<w:color w:val="{{ color }}"/>{% endif %}
{% if size %}<w:sz w:val="{{ (2 * size) | int }}"/><w:szCs w:val="{{ (2 * size) | int }}"/>{% endif %}
</w:rPr>
{% endmacro %}
{% set ink, muted, rule, accent = "1C2430", "566070", "C9CFD8", "005F96" %}
{% set boxes = {"Good": ("0072B2", "ECF5FB"), "Bad": ("D55E00", "FDF2EA"), "Unsure": ("E69F00", "FDF7E4")} %}
{% set colors = {"ink": ink, "muted": muted, "accent": accent} %}
<w:styles xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:docDefaults><w:rPrDefault><w:rPr>
<w:rFonts w:ascii="Arial" w:hAnsi="Arial" w:cs="Arial"/><w:lang w:val="{{ language }}"/>
</w:rPr></w:rPrDefault></w:docDefaults>
{% for name, style in styles.items() %}
<w:style w:type="paragraph" w:styleId="{{ name | replace(" ", "") }}"{% if loop.first %} w:default="1"{% endif %}>
<w:name w:val="{{ name | lower if name.startswith(("Heading", "Caption", "Footer")) else name }}"/>
{% if not loop.first %}<w:basedOn w:val="Normal"/>{% endif %}
<w:qFormat/>
<w:pPr>
{% if style.leads %}<w:keepNext/><w:keepLines/>{% endif %}
<w:widowControl/>
{% if name == "List Bullet" %}<w:numPr><w:numId w:val="1"/></w:numPr>{% endif %}
{% if name.startswith("Conclusion") %}
{% set edge, wash = boxes.get(name.split()[-1], (muted, "F4F6F9")) %}
<w:pBdr>
{% for side in ("top", "left", "bottom", "right") %}
<w:{{ side }} w:val="single" w:sz="{{ 24 if side == "left" else 4 }}" w:space="6" w:color="{{ edge if side == "left" else wash }}"/>
{% endfor %}
</w:pBdr>
<w:shd w:val="clear" w:color="auto" w:fill="{{ wash }}"/>
{% endif %}
<w:spacing w:before="{{ 20 * style.before }}" w:after="{{ 20 * style.after }}"{% if name not in ("Normal", "Picture") %} w:line="{{ (20 * style.line) | int }}" w:lineRule="exact"{% endif %}/>
{% if style.indent %}<w:ind w:left="{{ 20 * style.indent }}"{% if name.startswith("Conclusion") %} w:right="130"{% endif %}/>{% endif %}
{% if name in ("Table Figure", "Footer") %}<w:jc w:val="right"/>{% endif %}
{% if name == "Picture" %}<w:jc w:val="center"/>{% endif %}
{% if name.startswith("Heading") %}<w:outlineLvl w:val="{{ name[-1] | int - 1 }}"/>{% endif %}
</w:pPr>
{{ font(style.size, colors[style.color], style.bold, "Courier New" if name == "Command" else "") }}
</w:style>
{% endfor %}
{% for name, color, bold in [("Strong", "", true), ("Marked", "", true), ("Good", accent, true), ("Bad", "A84300", true), ("Unsure", "735600", true), ("Detail", muted, false)] %}
<w:style w:type="character" w:styleId="{{ name }}"><w:name w:val="{{ name }}"/>{{ font(0, color, bold) }}</w:style>
{% endfor %}
<w:style w:type="table" w:styleId="ReportTable">
<w:name w:val="Report Table"/>
<w:tblPr>
<w:tblBorders>
<w:bottom w:val="single" w:sz="6" w:color="{{ muted }}"/><w:insideH w:val="single" w:sz="4" w:color="{{ rule }}"/>
</w:tblBorders>
<w:tblCellMar>
{% for side in ("top", "left", "bottom", "right") %}
<w:{{ side }} w:w="{{ 80 if side in ("left", "right") else 40 }}" w:type="dxa"/>
{% endfor %}
</w:tblCellMar>
</w:tblPr>
<w:tblStylePr w:type="firstRow"><w:tcPr>
<w:tcBorders><w:bottom w:val="single" w:sz="6" w:color="{{ muted }}"/></w:tcBorders>
<w:shd w:val="clear" w:color="auto" w:fill="EEF1F5"/>
</w:tcPr></w:tblStylePr>
</w:style>
</w:styles>
