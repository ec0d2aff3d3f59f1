/* Compiled twice, so that the linker drops a copy of what the two units share. */
#include <cstdio>

template <typename A, typename B> struct Pair {
    A first;
    B second;

    int larger() const
    {
        if (first > second)
            return 1;
        return 0;
    }
};

namespace shared
{
inline int checked(int value)
{
    if (value % 4 == 0)
        throw value;
    return value;
}
} // namespace shared

#ifdef OTHER_UNIT
int other(int value)
{
    return Pair<int, int>{value, 2}.larger() + shared::checked(4 * value + 1);
}

int dropped(int value)
{
    return value * 7;
}
#else
int other(int value);

int main()
{
    int sum = 0;
    for (int i = 0; i < 8; i++) {
        try {
            sum += shared::checked(i);
        } catch (int) {
            sum += 100;
        }
        sum += other(i);
        sum += Pair<int, int>{i, 9}.larger();
        sum += Pair<long, int>{i, 9}.larger();
    }
    std::printf("%d\n", sum);
    return 0;
}
#endif
