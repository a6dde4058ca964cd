// Prints the program as the parser has built it.

#include "../driver.h"

static void Chapter(const anfer::Program& program) { std::cout << program.ToText(); }

int main(int count, char** words) { return tiny::RunChapter(count, words, Chapter); }
