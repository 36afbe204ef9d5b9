/* A perceptron learns OR, in float arithmetic. `fastpr or-gate` prints the same.
 *
 *     cc -o or_gate or_gate.c && ./or_gate
 *
 * With the argument "--bits" it prints only the final weights, in hexadecimal.
 * docs/perceptron.md says where the constants come from.
 */
#include <stdio.h>
#include <string.h>

enum { PATTERNS = 4, WEIGHTS = 3 };

int main(int argc, char **argv)
{
    const float x[PATTERNS][WEIGHTS] = {{0, 0, 1}, {0, 1, 1}, {1, 0, 1}, {1, 1, 1}};
    const float class[PATTERNS] = {0, 1, 1, 1};
    const float rate = 0.2f;
    float w[WEIGHTS] = {1.0f, 1.0f, -1.5f};
    const int bits = argc > 1 && strcmp(argv[1], "--bits") == 0;
    int corrections;

    do {
        corrections = 0;
        for (int p = 0; p < PATTERNS; p++) {
            const float d = w[0] * x[p][0] + w[1] * x[p][1] + w[2];
            const float t = class[p] == 1 ? 1.0f : -1.0f;
            /* As in the listing, D = 0 passes. fastpr counts it as an error. */
            const int wrong = t * d < 0;

            if (!bits)
                printf("w=(%+.2f %+.2f %+.2f) x=(%+.2f, %+.2f, +1) D(x)=%+.2f, class:%.2f %s\n",
                       w[0], w[1], w[2], x[p][0], x[p][1], d, class[p], wrong ? "False" : "True");
            if (wrong) {
                for (int i = 0; i < WEIGHTS; i++)
                    w[i] += rate * t * x[p][i];
                corrections++;
            }
        }
    } while (corrections > 0);

    if (bits)
        printf("%a %a %a\n", w[0], w[1], w[2]);
    else
        printf("D(x)=%+.2f x1 %+.2f x2 %+.2f\n", w[0], w[1], w[2]);
    return 0;
}
