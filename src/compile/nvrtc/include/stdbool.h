// What C gets from this header, C++ has as keywords.
