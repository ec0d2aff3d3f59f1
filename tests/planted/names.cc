/* C++ functions that a user can name in several ways. */
#include <cstring>

#define KEPT __attribute__((noipa))

static volatile int sink;

namespace store
{
struct Cache {
    KEPT void get(int key)
    {
        sink = key;
    }
    KEPT void get(const char *key)
    {
        sink = static_cast<int>(std::strlen(key));
    }
    KEPT void evict()
    {
        sink = 0;
    }
    KEPT void operator()()
    {
        sink = 1;
    }
};

struct Disk {
    KEPT void get()
    {
        sink = 2;
    }
};

template <typename Item> KEPT void put(Item item)
{
    sink = static_cast<int>(item);
}
} // namespace store

int main()
{
    store::Cache cache;
    cache.get(1);
    cache.get("a");
    cache.get("b");
    cache.evict();
    cache();
    store::Disk().get();
    store::put(1);
    store::put('a');
    store::put('b');
    return 0;
}
