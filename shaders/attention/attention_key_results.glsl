// Where the two sums of the keys' kernels go.
const uint DK = 0, DV = 1;

void result(uint sum, uint token, uint quad, vec4 value)
{
    if (sum == DK)
        dk(key_row_of(token), first_quad(K) + quad, value);
    else
        dv(key_row_of(token), first_quad(V) + quad, value);
}
