#!/bin/bash
# The usual slips in a kernel each give one compile error, which says what to write.
#
#     slips.sh COMPILER
set -euo pipefail

compiler=$1
root=$(cd "$(dirname "$0")/../.." && pwd)

# errors STATEMENTS: the compiler's error lines for a kernel of these statements.
errors() {
    "$compiler" -std=c++20 -fsyntax-only -I "$root" -x c++ - 2>&1 <<END | grep 'error:' || true
#include "isa/kernel.hpp"
using namespace spansim;
void kernel(Kernel& k, const Index& i, const Array<float>& a, Float& x, Int& n) { $1 }
END
}

status=0
while IFS='|' read -r advice statements; do
    found=$(errors "$statements")
    if [ "$(wc -l <<<"$found")" != 1 ] || [[ $found != *"spansim: "*"$advice"* ]]; then
        printf '%s\nshould give one error with "%s", but gave:\n%s\n' "$statements" "$advice" "$found"
        status=1
    fi
done <<'END'
Float x = ...|auto sum = a(i); sum += a(i); a(i) = sum;
Float x = ...|auto sum = a(i) * 2; sum = sum + 1; a(i) = sum;
Float x = ...|float sum = 0; k.loop(4, [&](const Index& j) { sum += a(j); });
k.when|if (a(i) > 0) a(i) = 0; while (n) n -= 1; if (i > 0 && x < 1) x = 1;
to_float(n)|x = x * n;
to_float(n)|a(i) = n;
to_float(n)|x += i;
to_float(n)|Int m = x;
to_float(n)|x = (float)n + float(i);
a(i, j)|a[i] = a[i + 1];
END
exit $status
