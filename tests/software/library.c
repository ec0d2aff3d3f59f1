/* Built with `function` defined as two names, to be loaded in turn at one address. */
int function(int count);

int function(int count)
{
    volatile int sum = 0;
    for (int i = 0; i < count; i++)
        sum += i % (int)sizeof __func__ ? i : -1;
    return sum;
}
