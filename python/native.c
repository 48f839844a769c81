/* assay._native: assay.h for Python, on the stable ABI. The library always works with the GIL released. */
#define Py_LIMITED_API 0x03090000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "assay.h"

#define MODEL_CAPSULE "assay.model"

static PyTypeObject *tensor_type;

static PyObject *text_of(const char *bytes, size_t size) {
    return PyUnicode_DecodeUTF8(bytes, (Py_ssize_t)size, "replace");
}

static PyObject *c_text_of(const char *c_string) {
    return text_of(c_string, strlen(c_string));
}

/* An exception from a signal handler or a progress callback is already set, and is the one to raise. */
static PyObject *raise_error(const assay_error *err) {
    if (PyErr_Occurred())
        return NULL;
    PyObject *errors = PyImport_ImportModule("assay._errors");
    PyObject *exception =
        errors ? PyObject_CallMethod(errors, "for_status", "iN", err->status, c_text_of(err->message)) : NULL;
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_XDECREF(errors);
    return NULL;
}

/* Appends `item` and gives it up. On failure it clears `*list`. */
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) != 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

/* ---- Calls into the library ---- */

typedef struct {
    assay_options *options;
    PyObject *progress; /* a callable, or None */
    PyThreadState *thread;
    assay_error err;
} call;

/* Python's signal handlers run here, which is how Ctrl-C reaches long work. */
static bool on_progress(void *context, const char *activity, uint64_t done, uint64_t total) {
    call *c = context;
    PyEval_RestoreThread(c->thread);
    if (PyErr_CheckSignals() == 0 && c->progress != Py_None)
        Py_XDECREF(PyObject_CallFunction(c->progress, "sKK", activity, (unsigned long long)done,
                                         (unsigned long long)total));
    bool carry_on = !PyErr_Occurred();
    c->thread = PyEval_SaveThread();
    return carry_on;
}

/* Releases the GIL, unless it fails. `settings` is ([(name, value)], progress). */
static bool call_begin(call *c, PyObject *settings) {
    PyObject *pairs;
    if (!PyArg_ParseTuple(settings, "O!O", &PyList_Type, &pairs, &c->progress))
        return false;
    bool ready = assay_options_create(&c->options, &c->err) == ASSAY_OK;
    for (Py_ssize_t i = 0; ready && i < PyList_Size(pairs); i++) {
        const char *name, *value;
        ready = PyArg_ParseTuple(PyList_GetItem(pairs, i), "sy", &name, &value) &&
                assay_options_set(c->options, name, value, &c->err) == ASSAY_OK;
    }
    if (!ready) {
        assay_options_free(c->options);
        raise_error(&c->err);
        return false;
    }
    assay_options_on_progress(c->options, on_progress, c);
    c->thread = PyEval_SaveThread();
    return true;
}

/* Takes the GIL back. False, with an exception, if the work failed or was interrupted. */
static bool call_end(call *c) {
    assay_options_free(c->options);
    PyEval_RestoreThread(c->thread);
    if (c->err.status != ASSAY_OK)
        raise_error(&c->err);
    return !PyErr_Occurred();
}

/* ---- Models ---- */

static void free_model(PyObject *capsule) {
    assay_model_free(PyCapsule_GetPointer(capsule, MODEL_CAPSULE));
}

static int to_model(PyObject *capsule, void *out) {
    return (*(const assay_model **)out = PyCapsule_GetPointer(capsule, MODEL_CAPSULE)) != NULL;
}

static PyObject *open_model(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *source;
    PyObject *settings;
    assay_model *model;
    call c;
    if (!PyArg_ParseTuple(arguments, "yO", &source, &settings) || !call_begin(&c, settings))
        return NULL;
    assay_model_open(&model, source, c.options, &c.err);
    PyObject *capsule = call_end(&c) ? PyCapsule_New(model, MODEL_CAPSULE, free_model) : NULL;
    if (!capsule)
        assay_model_free(model);
    return capsule;
}

static PyObject *list_damage(PyObject *module, PyObject *capsule) {
    (void)module;
    const assay_model *model;
    PyObject *lines = to_model(capsule, &model) ? PyList_New(0) : NULL;
    for (size_t i = 0; lines && assay_model_damage(model, i); i++)
        append(&lines, c_text_of(assay_model_damage(model, i)));
    return lines;
}

static PyObject *shape_of(const uint64_t *dims, size_t rank) {
    PyObject *shape = PyTuple_New((Py_ssize_t)rank);
    for (size_t i = 0; shape && i < rank; i++) {
        PyObject *extent = PyLong_FromUnsignedLongLong(dims[i]);
        if (!extent || PyTuple_SetItem(shape, (Py_ssize_t)i, extent) != 0)
            Py_CLEAR(shape);
    }
    return shape;
}

static PyObject *count_or_none(uint64_t count) {
    return count == ASSAY_UNKNOWN ? Py_BuildValue("") : PyLong_FromUnsignedLongLong(count);
}

enum { FIELD_NAME, FIELD_TYPE, FIELD_SHAPE, FIELD_BYTES, FIELD_OFFSET, FIELD_FILE, FIELD_COUNT };

static PyObject *shared_field(PyObject *row, Py_ssize_t field) {
    PyObject *value = PyStructSequence_GetItem(row, field);
    Py_INCREF(value);
    return value;
}

/* Neighbours mostly have the same type, shape and file, so the rows share those objects. */
static PyObject *row_of(const assay_tensor *t, const assay_tensor *before, PyObject *row_before) {
    bool same_shape = row_before && t->shape == before->shape && t->rank == before->rank;
    PyObject *fields[FIELD_COUNT] = {
        text_of(t->name, t->name_size),
        t->type == before->type ? shared_field(row_before, FIELD_TYPE) : c_text_of(t->type),
        same_shape ? shared_field(row_before, FIELD_SHAPE) : shape_of(t->shape, t->rank),
        count_or_none(t->bytes),
        count_or_none(t->offset),
        t->file == before->file ? shared_field(row_before, FIELD_FILE) : c_text_of(t->file),
    };
    PyObject *row = PyErr_Occurred() ? NULL : PyStructSequence_New(tensor_type);
    for (Py_ssize_t i = 0; i < FIELD_COUNT; i++)
        row ? PyStructSequence_SetItem(row, i, fields[i]) : Py_DecRef(fields[i]);
    return row;
}

static PyObject *list_tensors(PyObject *module, PyObject *capsule) {
    (void)module;
    const assay_model *model;
    PyObject *rows = to_model(capsule, &model) ? PyList_New(0) : NULL, *row = NULL;
    assay_tensor t, before = {0};
    for (size_t i = 0; rows && assay_model_tensor(model, i, &t); i++, before = t)
        append(&rows, row = row_of(&t, &before, row));
    return rows;
}

static PyObject *find_weight(PyObject *module, PyObject *arguments) {
    (void)module;
    const assay_model *model;
    const char *name;
    assay_weight w;
    assay_error err;
    if (!PyArg_ParseTuple(arguments, "O&s", to_model, &model, &name))
        return NULL;
    if (assay_model_find(model, name, &w, &err) != ASSAY_OK)
        return raise_error(&err);
    return Py_BuildValue("nNN", (Py_ssize_t)w.index, c_text_of(w.type), shape_of(w.shape, w.rank));
}

/* The destination comes as an address, because the stable ABI has no buffers before Python 3.11. */
static PyObject *read_weight(PyObject *module, PyObject *arguments) {
    (void)module;
    const assay_model *model;
    Py_ssize_t index, count;
    int as_stored;
    PyObject *address, *settings;
    call c;
    if (!PyArg_ParseTuple(arguments, "O&nnpOO", to_model, &model, &index, &count, &as_stored, &address,
                          &settings))
        return NULL;
    void *out = PyLong_AsVoidPtr(address);
    if (PyErr_Occurred() || !call_begin(&c, settings))
        return NULL;
    assay_model_read(model, &(assay_weight){.index = (size_t)index}, 0, (size_t)count,
                     as_stored ? ASSAY_STORED : ASSAY_FLOATS, out, c.options, &c.err);
    return call_end(&c) ? Py_BuildValue("") : NULL;
}

/* ---- Commands ---- */

typedef struct {
    char *bytes;
    size_t size;
} rendering;

static bool write_to_stream(void *stream, const char *bytes, size_t size) {
    return fwrite(bytes, 1, size, stream) == size;
}

static void render(rendering *out, const assay_result *result, assay_syntax syntax, assay_error *err) {
    FILE *stream = open_memstream(&out->bytes, &out->size);
    assay_output output = {syntax, .terminal = true, .write = write_to_stream, .context = stream};
    if (stream)
        assay_result_write(result, &output, err);
    if (!stream || fclose(stream) != 0)
        *err = (assay_error){ASSAY_NO_MEMORY, "out of memory"};
}

static PyObject *list_messages(const assay_result *result) {
    PyObject *lines = PyList_New(0);
    for (size_t i = 0; lines && assay_result_message(result, i); i++)
        append(&lines, c_text_of(assay_result_message(result, i)));
    return lines;
}

/* (JSON, text, verdict, messages) */
static PyObject *run_on(const char *command, const assay_operand *operands, size_t count,
                        PyObject *settings) {
    assay_result *result;
    rendering json = {0}, text = {0};
    call c;
    if (!call_begin(&c, settings))
        return NULL;
    if (assay_run(&result, command, operands, count, c.options, &c.err) == ASSAY_OK)
        render(&json, result, ASSAY_JSON, &c.err);
    if (c.err.status == ASSAY_OK)
        render(&text, result, ASSAY_TEXT, &c.err);
    PyObject *answer =
        call_end(&c) ? Py_BuildValue("NNiN", text_of(json.bytes, json.size), text_of(text.bytes, text.size),
                                     assay_result_verdict(result), list_messages(result))
                     : NULL;
    free(json.bytes);
    free(text.bytes);
    assay_result_free(result);
    return answer;
}

/* Each operand is bytes or a model. Their tuple keeps the models alive, whatever other threads close. */
static PyObject *run_command(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *command;
    PyObject *given, *settings;
    if (!PyArg_ParseTuple(arguments, "sO!O", &command, &PyTuple_Type, &given, &settings))
        return NULL;
    Py_ssize_t count = PyTuple_Size(given);
    assay_operand *operands = calloc((size_t)count + 1, sizeof *operands);
    if (!operands)
        return PyErr_NoMemory();
    bool understood = true;
    for (Py_ssize_t i = 0; understood && i < count; i++) {
        PyObject *operand = PyTuple_GetItem(given, i);
        understood = PyBytes_Check(operand) ? PyArg_Parse(operand, "y", &operands[i].text)
                                            : to_model(operand, &operands[i].model);
    }
    PyObject *answer = understood ? run_on(command, operands, (size_t)count, settings) : NULL;
    free(operands);
    return answer;
}

/* ---- The module ---- */

static PyStructSequence_Field tensor_fields[FIELD_COUNT + 1] = {
    [FIELD_NAME] = {"name", "its name in the file"},
    [FIELD_TYPE] = {"type", "such as 'BF16' or 'Q4_K'"},
    [FIELD_SHAPE] = {"shape", "outermost first, in every format"},
    [FIELD_BYTES] = {"bytes", "its stored size; None if its type has no known size"},
    [FIELD_OFFSET] = {"offset", "from the start of the file; None if damage hides it"},
    [FIELD_FILE] = {"file", "the file that holds it"},
};

static PyStructSequence_Desc tensor_description = {"assay.Tensor", "A tensor as it is stored.", tensor_fields,
                                                   FIELD_COUNT};

static PyMethodDef functions[] = {
    {"open", open_model, METH_VARARGS, NULL},
    {"damage", list_damage, METH_O, NULL},
    {"tensors", list_tensors, METH_O, NULL},
    {"find", find_weight, METH_VARARGS, NULL},
    {"read", read_weight, METH_VARARGS, NULL},
    {"run", run_command, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "assay._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void); /* NOLINT(bugprone-reserved-identifier): Python chooses the name */

PyMODINIT_FUNC PyInit__native(void) {
    tensor_type = PyStructSequence_NewType(&tensor_description);
    PyObject *module = tensor_type ? PyModule_Create(&definition) : NULL;
    if (module && (PyObject_SetAttrString(module, "Tensor", (PyObject *)tensor_type) != 0 ||
                   PyModule_AddStringConstant(module, "version", assay_version()) != 0))
        Py_CLEAR(module);
    return module;
}
