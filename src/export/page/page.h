/* page.html with its style and scripts inside it. The build makes these. */
#pragma once

extern const char aux_page_before_data[], aux_page_after_data[];
