#pragma once

// Marks what the shared libraries export. On Windows the libraries are static.
#if defined(__GNUC__) && !defined(_WIN32)
#define ANFER_API __attribute__((visibility("default")))
#else
#define ANFER_API
#endif
