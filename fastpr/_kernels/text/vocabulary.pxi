# A hash table that gives ids to runs of UTF-8, which is compact and sorts as code points do.
# It is part of ngrams.pyx, so that the counting loops can inline it.

cdef enum:
    # Bytes are read this many at a time, so every run has as many spare ones after it.
    STRIDE = 8
    UNKNOWN = -1
    FAILED = -2

cdef uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15
cdef uint64_t HASHED = 1ULL << 63

cdef struct Buffer:
    uint8_t* bytes
    Py_ssize_t capacity

cdef packed struct Slot:
    uint64_t key  # 0 while empty
    uint32_t id

cdef struct Entry:
    const uint8_t* run
    int64_t length
    uint32_t id


cdef int out_of_memory() except -1 with gil:
    raise MemoryError("the n-grams do not fit in memory")


cdef int enlarge(Buffer* buffer, Py_ssize_t needed) except -1 nogil:
    cdef Py_ssize_t capacity = max(needed, 2 * buffer.capacity)
    cdef void* moved = realloc(buffer.bytes, capacity)
    if moved == NULL:
        return out_of_memory()
    buffer.bytes, buffer.capacity = <uint8_t*>moved, capacity
    return 0


cdef inline int reserve(Buffer* buffer, Py_ssize_t needed) except -1 nogil:
    return 0 if needed <= buffer.capacity else enlarge(buffer, needed)


cdef inline uint64_t stride_at(const uint8_t* run) noexcept nogil:
    """Return eight bytes with the first lowest. Compilers make one load of this."""
    return (
        <uint64_t>run[0] | <uint64_t>run[1] << 8 | <uint64_t>run[2] << 16 | <uint64_t>run[3] << 24
        | <uint64_t>run[4] << 32 | <uint64_t>run[5] << 40 | <uint64_t>run[6] << 48 | <uint64_t>run[7] << 56
    )


cdef inline uint64_t packed_key(const uint8_t* run, Py_ssize_t length) noexcept nogil:
    cdef uint64_t marker = 1ULL << 8 * length
    return stride_at(run) & (marker - 1) | marker


cdef inline uint64_t key_of(const uint8_t* run, Py_ssize_t length) noexcept nogil:
    """Return the run itself if it fits, or else a hash of it marked as HASHED."""
    cdef uint64_t key = 0
    cdef Py_ssize_t at = 0
    if length < STRIDE:
        return packed_key(run, length)
    while at + STRIDE <= length:
        key = (key ^ stride_at(run + at)) * GOLDEN_RATIO
        key ^= key >> 32
        at += STRIDE
    key = (key ^ packed_key(run + at, length - at)) * GOLDEN_RATIO
    return key ^ key >> 32 | HASHED


cdef inline int32_t first_probe(const Slot* slots, uint64_t shift, const uint8_t* run, Py_ssize_t length) noexcept nogil:
    """Return a run's id if it is its own key and lies in the first slot probed, or else UNKNOWN."""
    cdef uint64_t key = packed_key(run, length & (STRIDE - 1))
    cdef const Slot* slot = slots + (key * GOLDEN_RATIO >> shift)
    return <int32_t>slot.id | -((length >= STRIDE) | (slot.key != key))


cdef int compare_entries(const void* left, const void* right) noexcept nogil:
    cdef const Entry* a = <const Entry*>left
    cdef const Entry* b = <const Entry*>right
    return memcmp(a.run, b.run, min(a.length, b.length)) or (a.length > b.length) - (a.length < b.length)


@cython.final
cdef class Vocabulary:
    """Gives n-grams the ids 0, 1, 2, ... in order of arrival, by open addressing."""

    cdef Slot* slots
    cdef uint64_t mask
    cdef int shift
    cdef Buffer runs
    cdef int64_t* ends  # run k is runs[ends[k]:ends[k + 1]]
    cdef readonly Py_ssize_t size
    cdef bint fixed  # takes in no more runs, so threads may share it

    def __cinit__(self, ngrams=(), bint fixed=False):
        cdef bytes run, spare = bytes(STRIDE)
        self.shift = 64 - 9
        self.rehash()
        self.ends[0] = 0
        for ngram in ngrams:
            run = str.encode(ngram, "utf-8", "surrogatepass") + spare
            self.find(run, len(run) - STRIDE)
        self.fixed = fixed

    def __dealloc__(self):
        free(self.slots)
        free(self.runs.bytes)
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
                at = self.slots[old].key * GOLDEN_RATIO >> self.shift
                while slots[at].key:
                    at = (at + 1) & (n_slots - 1)
                slots[at] = self.slots[old]
        free(self.slots)
        self.slots, self.mask = slots, n_slots - 1
        return 0

    cdef inline Entry entry(self, uint32_t id) noexcept nogil:
        return Entry(self.runs.bytes + self.ends[id], self.ends[id + 1] - self.ends[id], id)

    cdef inline bint matches(self, uint32_t id, const uint8_t* run, Py_ssize_t length) noexcept nogil:
        cdef Entry stored = self.entry(id)
        return stored.length == length and memcmp(stored.run, run, length) == 0

    cdef int64_t append(self, uint64_t at, uint64_t key, const uint8_t* run, Py_ssize_t length) except FAILED nogil:
        cdef int64_t end = self.ends[self.size]
        reserve(&self.runs, end + length + STRIDE)
        memcpy(self.runs.bytes + end, run, length)
        self.slots[at].key, self.slots[at].id = key, self.size
        self.size += 1
        self.ends[self.size] = end + length
        if <uint64_t>(2 * self.size) > self.mask:
            self.rehash()
        return self.size - 1

    cdef inline int64_t find(self, const uint8_t* run, Py_ssize_t length) except FAILED nogil:
        """Return a run's id. A new run gets one, or UNKNOWN if the vocabulary is fixed."""
        cdef uint64_t key = key_of(run, length)
        cdef uint64_t at = key * GOLDEN_RATIO >> self.shift
        while True:
            if self.slots[at].key == key:
                if key < HASHED or self.matches(self.slots[at].id, run, length):
                    return self.slots[at].id
            elif self.slots[at].key == 0:
                return UNKNOWN if self.fixed else self.append(at, key, run, length)
            at = (at + 1) & self.mask

    cdef int find_windows(
        self, const uint8_t* run, const Py_ssize_t* offsets, Py_ssize_t n, Py_ssize_t trim, Py_ssize_t count, int32_t* ids
    ) except -1 nogil:
        """Do as `find` for each run[offsets[i]:offsets[i + n] - trim]. The offsets rise from 0."""
        cdef Py_ssize_t i
        cdef const Slot* slots = self.slots
        cdef uint64_t shift = self.shift
        # A pass without branches finds most runs. It is quicker still if all units are one byte.
        if offsets[count - 1 + n] == count - 1 + n:
            for i in range(count):
                ids[i] = first_probe(slots, shift, run + i, n - trim)
        else:
            for i in range(count):
                ids[i] = first_probe(slots, shift, run + offsets[i], offsets[i + n] - offsets[i] - trim)
        for i in range(count):
            if ids[i] == UNKNOWN:
                ids[i] = <int32_t>self.find(run + offsets[i], offsets[i + n] - offsets[i] - trim)
        return 0

    def __reduce__(self):
        return Vocabulary, (self.strings(np.arange(self.size, dtype=np.int32)), self.fixed)

    def drop_table(self):
        """Free most of the memory. The runs stay, but none is found or added any more."""
        cdef Slot* slots = <Slot*>calloc(2, sizeof(Slot))
        if slots == NULL:
            out_of_memory()
        free(self.slots)
        self.slots, self.mask, self.shift, self.fixed = slots, 1, 63, True

    def merge(self, Vocabulary other):
        """Take in the runs of another vocabulary, and return their ids here."""
        result = np.empty(other.size, np.int32)
        cdef int32_t[::1] ids = result
        cdef Py_ssize_t k
        cdef Entry theirs
        with nogil:
            for k in range(other.size):
                theirs = other.entry(k)
                ids[k] = <int32_t>self.find(theirs.run, theirs.length)
        return result

    cdef object prefixes(self, const int32_t[::1] ids):
        """Return the first bytes of each run, as an integer that sorts as they do."""
        result = np.zeros(ids.shape[0], np.uint64)
        cdef uint64_t[::1] keys = result
        cdef Py_ssize_t k, i
        cdef Entry stored
        with nogil:
            for k in range(ids.shape[0]):
                stored = self.entry(ids[k])
                for i in range(min(<int64_t>STRIDE, stored.length)):
                    keys[k] |= <uint64_t>stored.run[i] << 56 - 8 * i
        return result

    def sorted(self, unsorted):
        """Return some ids in the order of their runs, as Python sorts strings."""
        # NumPy sorts by the first bytes, and qsort only what ties on them.
        prefixes = self.prefixes(np.ascontiguousarray(unsorted, np.int32))
        order = prefixes.argsort()
        result = unsorted[order].astype(np.int32, copy=False)
        prefixes = prefixes[order]
        del order
        cdef int32_t[::1] ids = result
        cdef const uint64_t[::1] keys = prefixes
        cdef Py_ssize_t k, first = 0, stop, n = ids.shape[0]
        cdef Entry* entries = <Entry*>malloc((n + 1) * sizeof(Entry))
        if entries == NULL:
            out_of_memory()
        with nogil:
            for stop in range(1, n + 1):
                if stop < n and keys[stop] == keys[first]:
                    continue
                if stop - first > 1:
                    for k in range(first, stop):
                        entries[k - first] = self.entry(ids[k])
                    qsort(entries, stop - first, sizeof(Entry), compare_entries)
                    for k in range(first, stop):
                        ids[k] = entries[k - first].id
                first = stop
        free(entries)
        return result

    def strings(self, const int32_t[::1] ids):
        """Return the runs with these ids as a list of strings."""
        cdef Entry stored
        cdef Py_ssize_t k
        found = [None] * ids.shape[0]
        for k in range(ids.shape[0]):
            stored = self.entry(ids[k])
            found[k] = PyUnicode_DecodeUTF8(<char*>stored.run, stored.length, "surrogatepass")
        return found
