/** Which thread supplied it: 0 for the main one. */
export declare function hostThread(): i32;
