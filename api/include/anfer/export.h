#pragma once

// Marks what the shared libraries export.
#if defined(__GNUC__)
#define ANFER_API __attribute__((visibility("default")))
#else
#define ANFER_API
#endif
