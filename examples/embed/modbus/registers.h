/* The rig's holding registers. */
#ifndef REGISTERS_H
#define REGISTERS_H
enum {
    /* Written by the controller. */
    SET_TEMPERATURE, /* 0.1 °C; 0 turns the heater off */
    SET_PUMP_A,      /* 0.01 mL/min */
    SET_PUMP_B,
    FLUSH,       /* clears a trip */
    INJECT,      /* a sample's number; every write uses up a sample */
    ACKNOWLEDGE, /* a sample's number; drops its result, and shows the next */
    ADVANCE,     /* minutes; only a simulated rig has this */

    /* Written by the rig. */
    MINUTE,
    TEMPERATURE,
    TRIPPED,
    PAUSED, /* the operator's switch */
    LAST_INJECTED,
    RESULT_SAMPLE, /* 0 while no result is waiting */
    RESULT_YIELD,  /* 0.01 % */
    REGISTER_COUNT
};
#endif
