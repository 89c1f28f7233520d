// What source needs once its forms from GNU C have been respelled.
#ifndef __KJIT_EXTENSIONS_H
#define __KJIT_EXTENSIONS_H

template <class __T> using __kjit_same = __T;

template <class __T> struct __kjit_referred { using __type = __T; };
template <class __T> struct __kjit_referred<__T &> { using __type = __T; };
template <class __T> struct __kjit_referred<__T &&> { using __type = __T; };
template <class __T> using __kjit_unreferenced = typename __kjit_referred<__T>::__type;
#define __kjit_typeof(...) __kjit_unreferenced<decltype(__VA_ARGS__)>

__device__ inline int __kjit_ctz(unsigned long long __x) { return __ffsll((long long)__x) - 1; }

#endif
