# A hash table that numbers runs of code points. It is part of ngrams.pyx, so that
# the counting loops can inline it.

cdef enum:
    # A run of at most this many Latin-1 code points is its own key.
    MOST_PACKED = 7
    UNKNOWN = -1
    FAILED = -2

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15
cdef uint64_t HASHED = 1ULL << 63

cdef struct Buffer:
    uint32_t* items
    Py_ssize_t capacity

cdef struct Slot:
    uint64_t key  # 0 while empty
    int64_t number

cdef struct Entry:
    const uint32_t* points
    uint32_t length
    uint32_t number


cdef int out_of_memory() except -1 with gil:
    raise MemoryError("the n-grams do not fit in memory")


cdef int enlarge(Buffer* buffer, Py_ssize_t needed) except -1 nogil:
    cdef Py_ssize_t capacity = max(needed, 2 * buffer.capacity)
    cdef void* items = realloc(buffer.items, capacity * sizeof(uint32_t))
    if items == NULL:
        return out_of_memory()
    buffer.items, buffer.capacity = <uint32_t*>items, capacity
    return 0


cdef inline int reserve(Buffer* buffer, Py_ssize_t needed) except -1 nogil:
    return 0 if needed <= buffer.capacity else enlarge(buffer, needed)


cdef inline uint64_t key_of(const uint32_t* points, Py_ssize_t length) noexcept nogil:
    """Return the run itself, packed, or else a hash of it marked as HASHED."""
    cdef uint64_t key = 1
    cdef uint32_t widest = 0
    cdef Py_ssize_t i
    if length <= MOST_PACKED:
        for i in range(length):
            key = key << 8 | points[i]
            widest |= points[i]
        if widest < 256:
            return key
    key = length
    for i in range(length):
        key = ((key << 23 | key >> 41) ^ points[i]) * GOLDEN
    return key | HASHED


cdef int compare_entries(const void* left, const void* right) noexcept nogil:
    cdef const Entry* a = <const Entry*>left
    cdef const Entry* b = <const Entry*>right
    cdef uint32_t i
    for i in range(min(a.length, b.length)):
        if a.points[i] != b.points[i]:
            return -1 if a.points[i] < b.points[i] else 1
    return (a.length > b.length) - (a.length < b.length)


@cython.final
cdef class Lexicon:
    """Numbers runs of code points in order of arrival, by open addressing."""

    cdef Slot* slots
    cdef uint64_t mask
    cdef int shift
    cdef Buffer points
    cdef int64_t* ends  # run k is points[ends[k]:ends[k + 1]]
    cdef readonly Py_ssize_t size
    cdef readonly bint frozen

    def __cinit__(self):
        self.shift = 64 - 9
        self.rehash()
        self.ends[0] = 0

    def __dealloc__(self):
        free(self.slots)
        free(self.points.items)
        free(self.ends)

    cdef int rehash(self) except -1 nogil:
        """Double the table, which is kept at most half full."""
        cdef uint64_t n_slots = 1ULL << (65 - self.shift)
        cdef uint64_t old, at
        if n_slots > 1ULL << 31:
            return out_of_memory()
        cdef void* ends = realloc(self.ends, (n_slots // 2 + 1) * sizeof(int64_t))
        if ends == NULL:
            return out_of_memory()
        self.ends = <int64_t*>ends
        cdef Slot* slots = <Slot*>calloc(n_slots, sizeof(Slot))
        if slots == NULL:
            return out_of_memory()
        self.shift -= 1
        for old in range(n_slots // 2 if self.slots else 0):
            if self.slots[old].key:
                at = self.slots[old].key * GOLDEN >> self.shift
                while slots[at].key:
                    at = (at + 1) & (n_slots - 1)
                slots[at] = self.slots[old]
        free(self.slots)
        self.slots, self.mask = slots, n_slots - 1
        return 0

    cdef inline bint holds(self, int64_t number, const uint32_t* points, Py_ssize_t length) noexcept nogil:
        cdef const uint32_t* stored = self.points.items + self.ends[number]
        cdef Py_ssize_t i
        if self.ends[number + 1] - self.ends[number] != length:
            return False
        for i in range(length):
            if stored[i] != points[i]:
                return False
        return True

    cdef int64_t append(self, uint64_t at, uint64_t key, const uint32_t* points, Py_ssize_t length) except FAILED nogil:
        cdef int64_t end = self.ends[self.size]
        reserve(&self.points, end + length + 1)
        memcpy(self.points.items + end, points, length * sizeof(uint32_t))
        self.slots[at].key, self.slots[at].number = key, self.size
        self.size += 1
        self.ends[self.size] = end + length
        if <uint64_t>(2 * self.size) > self.mask:
            self.rehash()
        return self.size - 1

    cdef inline int64_t find(self, uint64_t key, const uint32_t* points, Py_ssize_t length) except FAILED nogil:
        """Return a run's number. A new run gets one, or UNKNOWN once frozen."""
        cdef uint64_t at = key * GOLDEN >> self.shift
        while True:
            if self.slots[at].key == key:
                if key < HASHED or self.holds(self.slots[at].number, points, length):
                    return self.slots[at].number
            elif self.slots[at].key == 0:
                return UNKNOWN if self.frozen else self.append(at, key, points, length)
            at = (at + 1) & self.mask

    def __reduce__(self):
        return Lexicon, (), (self.strings(np.arange(self.size, dtype=np.int32)), self.frozen)

    def __setstate__(self, state):
        self.fix(state[0])
        self.frozen = state[1]

    def fix(self, list ngrams):
        """Take in these strings, and no others afterwards. Threads may then share it."""
        cdef Buffer run = Buffer(NULL, 0)
        cdef Py_ssize_t i, length
        cdef str ngram
        try:
            for given in ngrams:
                ngram = str.__str__(given)
                length = len(ngram)
                reserve(&run, length + 1)
                for i in range(length):
                    run.items[i] = <Py_UCS4>ngram[i]
                self.find(key_of(run.items, length), run.items, length)
        finally:
            free(run.items)
        self.frozen = True

    def absorb(self, Lexicon other):
        """Take in the runs of another lexicon, and return their numbers here."""
        result = np.empty(other.size, np.int32)
        cdef int32_t[::1] numbers = result
        cdef Py_ssize_t k, length
        cdef const uint32_t* points
        with nogil:
            for k in range(other.size):
                points, length = other.points.items + other.ends[k], other.ends[k + 1] - other.ends[k]
                numbers[k] = <int32_t>self.find(key_of(points, length), points, length)
        return result

    cdef object prefixes(self, const int32_t[::1] numbers):
        """Return the first code points of each run, as many as fit in one integer."""
        result = np.zeros(numbers.shape[0], np.uint64)
        cdef uint64_t[::1] keys = result
        cdef uint32_t widest = 1
        cdef Py_ssize_t k, i, first
        for i in range(self.ends[self.size]):
            widest |= self.points.items[i]
        cdef int bits = int(widest).bit_length()
        with nogil:
            for k in range(numbers.shape[0]):
                first = self.ends[numbers[k]]
                for i in range(min(64 // bits, self.ends[numbers[k] + 1] - first)):
                    keys[k] |= <uint64_t>self.points.items[first + i] << 64 - bits * (i + 1)
        return result

    def sorted(self, unsorted):
        """Return numbers in the order of their runs, as Python sorts strings."""
        prefixes = self.prefixes(np.ascontiguousarray(unsorted, np.int32))
        order = prefixes.argsort()
        result = unsorted[order].astype(np.int32)
        cdef int32_t[::1] numbers = result
        cdef const uint64_t[::1] keys = prefixes[order]
        cdef Py_ssize_t k, first = 0, stop, n = numbers.shape[0]
        cdef Entry* entries = <Entry*>malloc((n + 1) * sizeof(Entry))
        if entries == NULL:
            out_of_memory()
        with nogil:
            for stop in range(1, n + 1):
                if stop < n and keys[stop] == keys[first]:
                    continue
                if stop - first > 1:
                    for k in range(first, stop):
                        entries[k - first] = Entry(
                            self.points.items + self.ends[numbers[k]],
                            self.ends[numbers[k] + 1] - self.ends[numbers[k]],
                            numbers[k],
                        )
                    qsort(entries, stop - first, sizeof(Entry), compare_entries)
                    for k in range(first, stop):
                        numbers[k] = entries[k - first].number
                first = stop
        free(entries)
        return result

    def strings(self, const int32_t[::1] numbers):
        """Return the runs with these numbers as a list of strings."""
        cdef int32_t k
        return [
            PyUnicode_FromKindAndData(4, self.points.items + self.ends[k], self.ends[k + 1] - self.ends[k])
            for k in numbers
        ]
