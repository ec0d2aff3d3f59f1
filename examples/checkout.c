/* Crashes on the thousandth order, whose coupon is not known. */
#include <stdio.h>
#include <string.h>

struct coupon {
    const char *code;
    int percent;
};

static const struct coupon coupons[] = {{"SPRING", 10}, {"STAFF", 30}};

static const struct coupon *find_coupon(const char *code)
{
    for (size_t i = 0; i < sizeof coupons / sizeof *coupons; i++)
        if (strcmp(coupons[i].code, code) == 0)
            return &coupons[i];
    return NULL;
}

static int discount(int price, const struct coupon *coupon)
{
    return price * coupon->percent / 100;
}

static int charge(int price, const char *code)
{
    const struct coupon *coupon = find_coupon(code);
    return price - discount(price, coupon);
}

int main(void)
{
    int total = 0;
    for (int order = 1; order <= 1000; order++)
        total += charge(200, order < 1000 ? "SPRING" : "SUMMER");
    printf("%d\n", total);
    return 0;
}
