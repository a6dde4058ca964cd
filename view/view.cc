#include "anfer/view.h"

#include <string_view>

#include "view/page_data.h"

namespace anfer {
namespace view {

// page/index.html with its style and scripts. The build writes this function.
std::string_view PageTemplate();

}  // namespace view

std::string ToHtml(const Result& result, const ViewOptions& options) {
  constexpr std::string_view kPlaceOfData = "{{data}}";
  const std::string_view page = view::PageTemplate();
  const size_t place = page.find(kPlaceOfData);
  std::string html(page.substr(0, place));
  // Only a "<" could end the script element that holds the data, and in JSON it is in a string.
  for (const char character : view::PageData(result, options)) {
    if (character == '<') {
      html += "\\u003c";
    } else {
      html += character;
    }
  }
  return html.append(page.substr(place + kPlaceOfData.size()));
}

}  // namespace anfer
