/* Chooses between the whole run and the box, and goes to the box whenever a new one is drawn. */
#pragma once

#include "document/panel.h"

#define WPL_TYPE_SCOPE_SWITCH (wpl_scope_switch_get_type())
G_DECLARE_FINAL_TYPE(WplScopeSwitch, wpl_scope_switch, WPL, SCOPE_SWITCH, AdwBin)

/* From now on it invalidates `pane`, which holds it, whenever the scope changes. */
void wpl_scope_switch_serve(WplScopeSwitch *self, WplPanel *pane);

/* Adds a choice of one step: that of the selected event if it is in view, or else the one nearest
 * to the middle of the view. Call it after wpl_scope_switch_serve(). */
void wpl_scope_switch_offer_step(WplScopeSwitch *self);
/* Adds a choice of the steady steps once they are known, and goes to it if they are a minor part of
 * the run. Call it after wpl_scope_switch_serve(). */
void wpl_scope_switch_offer_steady(WplScopeSwitch *self);

WplHeldScope wpl_scope_switch_hold(WplScopeSwitch *self);
