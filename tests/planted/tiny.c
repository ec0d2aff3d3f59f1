/* A short run with no C library: an indirect call, an inlined one, one slow call, and a crash. */
static inline int twice(int x)
{
    return x & 4 ? 3 * x : x + x;
}

__attribute__((noinline)) static int leaf(const volatile int *start, int count)
{
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += twice(*start + i);
    return sum;
}

/* Its symbol is that of shapes::inner(int), so it needs demangling. */
static int inner(int n) __asm__("_ZN6shapes5innerEi");
static int inner(int n)
{
    const volatile int start = n;
    return leaf(&start, n == 7 ? 90 : n % 3) + 1;
}

void begin(void);
void begin(void)
{
    int (*const volatile call)(int) = inner;
    for (int i = 0; i < 20; i++)
        call(i);
    __builtin_trap();
}
