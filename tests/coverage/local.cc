/* Functions to which GCC gives no linkage name, and one with a cold part. */
static volatile int sink;

#define INLINED __attribute__((always_inline))

namespace
{
struct Adder {
    INLINED void run()
    {
        sink += 3;
    }
};

struct Doubler {
    INLINED void run()
    {
        sink *= 2;
    }
};
} // namespace

namespace outer
{
template <typename T> INLINED inline void scale(T by)
{
    sink = sink * by;
}

__attribute__((noipa)) void check(int value)
{
    if (value > 1)
        throw value;
}
} // namespace outer

int main()
{
    auto first = []() INLINED { sink ^= 1; };
    auto second = []() INLINED { sink ^= 2; };
    Adder().run();
    Doubler().run();
    first();
    second();
    second();
    outer::scale(3);
    outer::scale(1.5);
    outer::check(0);
}
