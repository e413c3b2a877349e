/* What differs on a free-threaded CPython. With a GIL, all of this costs nothing. memory/threads.pxi has the rules. */
#ifndef FP_THREADS_H
#define FP_THREADS_H

#include <Python.h>

#include "compiler.h"

#ifdef Py_GIL_DISABLED

#define FP_HAS_GIL 0
#define FP_LANES 32
#define fp_own_lane() (PyThreadState_GetUnchecked()->id % FP_LANES)
#define fp_exchange(place, value) _Py_atomic_exchange_ptr(place, value)
#define fp_lane_item(lanes) ((PyObject *)_Py_atomic_load_ptr_acquire(&((PyListObject *)(lanes))->ob_item[fp_own_lane()]))
typedef PyCriticalSection fp_lock;
typedef PyCriticalSection2 fp_pair_lock;
#define fp_lock_object(lock, object) PyCriticalSection_Begin(lock, (PyObject *)(object))
#define fp_unlock_object(lock) PyCriticalSection_End(lock)
#define fp_lock_pair(lock, a, b) PyCriticalSection2_Begin(lock, (PyObject *)(a), (PyObject *)(b))
#define fp_unlock_pair(lock) PyCriticalSection2_End(lock)
#define fp_peek(place) _Py_atomic_load_ptr_acquire(place)
#define fp_pin(object) Py_INCREF(object)
#define fp_unpin(object) Py_DECREF(object)

/* The interpreter reads a member with an atomic load and no lock. */
#define fp_put_slot(slot, value) _Py_atomic_store_uint64_release(slot, value)

/* ThreadSanitizer cannot see the interpreter's atomics, with which those below pair. It learns of them only by a call
 * into the interpreter: see scripts/release/tsan_border.c. */
#ifdef __SANITIZE_THREAD__
#define fp_meet_interpreter() ((void)PyThreadState_GetUnchecked())
#else
#define fp_meet_interpreter() ((void)0)
#endif

FP_INLINE int fp_lock_briefly(void *object) {
    uint8_t expected = _Py_UNLOCKED;
    if (!_Py_atomic_compare_exchange_uint8(&((PyObject *)object)->ob_mutex._bits, &expected, _Py_LOCKED)) return 0;
    fp_meet_interpreter();
    return 1;
}

FP_INLINE void fp_unlock_briefly(void *object) {
    fp_meet_interpreter();
    PyMutex_Unlock(&((PyObject *)object)->ob_mutex);
}

/* The last load orders what follows after all that another thread did while it held the object. */
FP_INLINE int fp_is_unique(PyObject *object) {
    if (!_Py_IsOwnedByCurrentThread(object) || _Py_atomic_load_uint32_relaxed(&object->ob_ref_local) != 1) return 0;
    if (_Py_atomic_load_ssize_acquire(&object->ob_ref_shared) != 0) return 0;
    fp_meet_interpreter();
    return 1;
}

FP_INLINE PyObject *fp_pinned_item(PyObject *list, Py_ssize_t index) {
    PyObject *item = index < PyList_GET_SIZE(list) ? PyList_GetItemRef(list, index) : NULL;
    if (fp_unlikely(item == NULL)) PyErr_Clear();
    return item;
}

/* Only for an object that this thread made, as only its owner can set such a count. */
FP_INLINE void fp_make_immortal(PyObject *object) { Py_SET_REFCNT(object, (Py_ssize_t)UINT32_MAX + 1); }

#if PY_VERSION_HEX >= 0x030E0000
#define fp_defer_refcount(object) ((void)PyUnstable_Object_EnableDeferredRefcount(object))
#else
#define fp_defer_refcount(object) ((void)(object))
#endif

#else

#define FP_HAS_GIL 1
#define FP_LANES 1
#define fp_own_lane() 0
#define fp_lane_item(lanes) PyList_GET_ITEM(lanes, 0)
typedef char fp_lock, fp_pair_lock;
#define fp_lock_object(lock, object) ((void)(lock))
#define fp_unlock_object(lock) ((void)(lock))
#define fp_lock_pair(lock, a, b) ((void)(lock))
#define fp_unlock_pair(lock) ((void)(lock))
#define fp_peek(place) (*(place))
#define fp_lock_briefly(object) 1
#define fp_unlock_briefly(object) ((void)(object))
#define fp_is_unique(object) (Py_REFCNT(object) == 1)
#define fp_pin(object) ((void)(object))
#define fp_unpin(object) ((void)(object))
#define fp_put_slot(slot, value) (*(slot) = (value))
#define fp_make_immortal(object) ((void)(object))
#define fp_defer_refcount(object) ((void)(object))

FP_INLINE void *fp_exchange(void **place, void *value) {
    void *old = *place;
    *place = value;
    return old;
}

FP_INLINE PyObject *fp_pinned_item(PyObject *list, Py_ssize_t index) {
    return fp_likely(index < PyList_GET_SIZE(list)) ? PyList_GET_ITEM(list, index) : NULL;
}

#endif
#endif
